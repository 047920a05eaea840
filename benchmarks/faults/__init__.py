"""How many planted faults an audit finds, and how often it raises an alarm about a sound model."""
