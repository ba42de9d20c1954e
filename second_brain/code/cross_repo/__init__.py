"""Questions across repositories (`sb cortex`), answered from their code maps.

A roster file lists the repositories, which are called its members. Their maps are only read.
`answers` is the way in.
"""
