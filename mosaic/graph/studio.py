"""The graphs that `langgraph dev` serves. Their threads last until the server stops."""

from langgraph.checkpoint.memory import PersistentDict

from mosaic.graph.build import create_graph
from mosaic.graph.maps import create_maps_graph

# The dev server pickles every thread into the project folder, where forgetting cannot reach, and
# its command line drops the `disable_persistence` key that should stop it.
PersistentDict.sync = lambda self: None  # type: ignore[method-assign]

graph = create_graph()
maps = create_maps_graph()
