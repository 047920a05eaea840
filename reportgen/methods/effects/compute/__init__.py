"""The numbers of partial dependence, ICE and ALE."""
