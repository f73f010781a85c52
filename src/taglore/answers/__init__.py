"""The public questions: their arguments become queries, and ranked codes become frames."""
