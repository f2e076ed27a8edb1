"""A sky with a known luminosity function, as the archives would deliver it."""
