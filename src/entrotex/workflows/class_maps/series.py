"""The files of a DICOM series make one stack to map, though a classifier names each."""

from dataclasses import replace

from entrotex.io.sources import Source, find_sources
from entrotex.learn.inputs.samples import Sample


def with_series_joined(samples: list[Sample]) -> list[Sample]:
    """One sample in place of the files of each series, if all of those are there."""
    slices = {
        sample.image.files[0].resolve(): sample
        for sample in samples
        if isinstance(sample.image, Source) and sample.image.format == "dicom"
    }
    folders = dict.fromkeys(sample.image.name.parent for sample in slices.values())
    joined: dict[str, Sample] = {}
    for series in find_sources(folders) if len(slices) > 1 else ():
        members = [slices.get(file.resolve()) for file in series.files]
        if len(members) > 1 and (first := members[0]) and all(members):
            whole = replace(first, name=str(series.name), image=series)
            joined |= {member.name: whole for member in members if member}
    if not joined:
        return samples
    stacks = (joined.get(sample.name, sample) for sample in samples)
    return list({stack.name: stack for stack in stacks}.values())
