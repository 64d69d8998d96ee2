"""The pages that raters and editors use, and the HTTP API."""
