"""How often an audit finds a planted fault, names the cause of an incident, and alarms on a sound model."""
