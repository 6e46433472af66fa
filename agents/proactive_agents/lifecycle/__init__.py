"""From a name to a trained, saved or cached agent."""
