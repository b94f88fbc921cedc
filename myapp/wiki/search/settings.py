"""What an admin has chosen for the wiki's search."""

from myapp.core.preferences import Preference

LOCAL = "local"
# The best at retrieval among small open models of many languages, and under the Apache licence.
DEFAULT_LOCAL_MODEL = "ibm-granite/granite-embedding-97m-multilingual-r2"

LANGUAGE = Preference("wiki.search.language", "english")
# `local:OWNER/NAME` or `openai:NAME`. Empty while search by meaning is off.
MODEL = Preference("wiki.search.model", "")
# Why indexing last failed, until it works again.
PROBLEM = Preference("wiki.search.problem", "")
