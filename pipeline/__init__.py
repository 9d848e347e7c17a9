"""The science as a plain library: arrays and dataclasses in and out, and no Django.

Importing this package loads nothing heavy. torch comes in with `pipeline.engine`, `pipeline.sae`,
`pipeline.retrieval`, `pipeline.probing` and `pipeline.judges`.
"""
