name: hook_witness
version: "1"
description: Uses Hermes's plugin interface, so that the gate can see it work.
