"""Allow and deny rules and thresholds: the site's, a domain's and a user's."""
