"""Model calls, and what they cost.

`calls.ask` is the way to ask a question. It picks an account (`route.py`), reserves the cost
(`spend.py`), and calls the API (`api.py`) or `claude -p` (`claude_no_tools.py`). `claude_agent.py`
runs an agent with file tools, for teams, swarms and evals.
"""
