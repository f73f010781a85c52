"""What all questions share: batches, names, filters, top-n and result frames."""
