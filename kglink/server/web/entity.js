// OpenRefine leaves the "#" of an IRI unescaped, so the server has not seen what follows it.
if (location.hash) location.replace(location.href.replace("#", "%23"));
