"""Tables of NIRS scans."""
