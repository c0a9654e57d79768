name: hook_log
version: "1"
description: Writes down the hooks that the turn-facts patch changes.
