"""The MiSC paper and its mixed strategies."""
