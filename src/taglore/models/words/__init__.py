"""The workings of Labeled LDA."""
