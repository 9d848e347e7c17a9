"""Users, the study as the unit of access, roles, invitations and tokens."""
