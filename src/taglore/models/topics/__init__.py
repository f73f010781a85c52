"""What LDA, ITM, HDP and HDPITM share."""
