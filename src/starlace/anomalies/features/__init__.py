"""Values as features for the trees."""
