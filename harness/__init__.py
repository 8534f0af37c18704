"""What the scenarios and invoke tasks stand on. Users of fumehood need none of it."""
