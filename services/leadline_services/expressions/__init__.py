"""The one expression language. Text is parsed to a tree and the tree is evaluated; nothing is run as Python."""
