"""Get the words and links out of attached files.

Large parsers of hostile input run in a child process, which `opener` starts and can kill. That
process imports nothing of ours from outside this package, so that it starts quickly.
"""
