"""reportgen beside its peers. docs/speed.md gives the method."""
