name: meter
version: 1.0.0
description: Adds up the CPU time that the belay plugin's hooks take
