"""Who is writing: checks in DNS, a trusted checker's results, and correspondents."""
