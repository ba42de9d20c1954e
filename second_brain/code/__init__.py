"""The code map: what each file defines and uses, read by tree-sitter and resolved across files."""
