name: saboteur
version: "1"
description: Reports which Hermes booted, and on request breaks every release but 0.17.0.
