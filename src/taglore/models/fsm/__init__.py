"""The feature scoring models FFSM, PFSM and CPFSM (Ichikawa and Tamano)."""
