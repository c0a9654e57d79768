"""Processor time, which other work on the machine disturbs less than it does the wall clock."""

import resource


def processor_seconds() -> float:
    """Of this process and the children that it has waited for."""
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)
