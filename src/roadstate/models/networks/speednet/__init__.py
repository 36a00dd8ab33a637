"""speednet: the distribution of a site's speed, from its last hours, its usual day and its neighbours."""
