"""What a session is given from memory, and when.

`start.py` covers the start of a session, `delivery.py` and `selection.py` a prompt, and
`action_notes.py` a tool call.
"""
