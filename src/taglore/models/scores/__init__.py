"""What FFSM, PFSM and CPFSM share, and their workings."""
