from django.urls import path

from studies.personas import api, atlas, views

pages = [
    *(
        path(f"manifold/{kind}/".replace("_", "-"), views.material, {"kind": kind}, name=kind.replace("_", "-"))
        for kind in views.MATERIAL
    ),
    path("manifold/map/", atlas.map_page, name="persona-map"),
    path("manifold/map/points/", atlas.map_points, name="map-points"),
    path("manifold/map/path/", atlas.map_path, name="map-path"),
    path("manifold/map/walk/", atlas.map_walk, name="map-walk"),
    path("manifold/vectors/", views.vectors, name="persona-vectors"),
    path("manifold/vectors/<int:number>/", views.member, name="member"),
    path("manifold/geometry/", views.geometry, name="persona-geometry"),
    path("manifold/bst/", views.bst, name="bst"),
    path("manifold/triplets/", views.triplets, name="triplets"),
    path("manifold/distances/", views.tcr, name="tcr"),
    path("manifold/tuned/", views.tuned, name="tuned"),
    path("manifold/steering/", views.steering, name="steering"),
]
routes = [path("manifold/path/", api.path_between)]
