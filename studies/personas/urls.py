from django.urls import URLPattern, include, path

from studies.personas import api, atlas, views

_pages = [
    *(
        path(f"{kind}/".replace("_", "-"), views.material, {"kind": kind}, name=kind.replace("_", "-"))
        for kind in views.MATERIAL
    ),
    path("map/", atlas.map_page, name="persona-map"),
    path("map/points/", atlas.map_points, name="map-points"),
    path("map/path/", atlas.map_path, name="map-path"),
    path("map/walk/", atlas.map_walk, name="map-walk"),
    path("vectors/", views.vectors, name="persona-vectors"),
    path("vectors/<int:number>/", views.member, name="member"),
    path("geometry/", views.geometry, name="persona-geometry"),
    path("bst/", views.bst, name="bst"),
    path("triplets/", views.triplets, name="triplets"),
    path("distances/", views.tcr, name="tcr"),
    path("tuned/", views.tuned, name="tuned"),
    path("steering/", views.steering, name="steering"),
]
pages = [path("manifold/", include(_pages))]
routes = [path("manifold/path/", api.path_between)]
