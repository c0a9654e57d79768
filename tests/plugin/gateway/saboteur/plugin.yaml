name: saboteur
version: 1.0.0
description: Breaks one part of the belay plugin at a time
