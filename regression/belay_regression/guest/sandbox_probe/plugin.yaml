name: sandbox_probe
version: "1"
description: Offers the sandbox's scripted tools, and tells the sandbox when the gateway is idle. For tests only.
