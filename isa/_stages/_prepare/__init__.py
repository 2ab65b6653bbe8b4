"""From the user's runs to white rows."""
