"""What `speednet` reads from a record of speeds. Every block looks back a bounded span, and never ahead."""
