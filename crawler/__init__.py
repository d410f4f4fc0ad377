"""PTT over HTTP, into posts."""
