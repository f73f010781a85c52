"""LDA, ITM, HDP and HDPITM (Plangprasopchok and Lerman, Modeling Social Annotation)."""
