"""No module needs itself, however many steps away."""

import grimp
import networkx as nx


def test_there_are_no_import_circles():
    graph = grimp.build_graph("lamella", "lamella_ingest", exclude_type_checking_imports=True, cache_dir=None)
    imports = [(a, b) for a in graph.modules for b in graph.find_modules_directly_imported_by(a)]
    assert len(imports) > 100
    assert [part for part in nx.strongly_connected_components(nx.DiGraph(imports)) if len(part) > 1] == []
