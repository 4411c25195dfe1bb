"""The label vocabulary: kinds of object, their families and their parts."""

FAMILIES: dict[str, tuple[str, ...]] = {
    "structure": ("wall", "floor", "ceiling", "column"),
    "openings": ("door", "window"),
    "seating": ("chair", "armchair", "stool", "sofa", "bench", "ottoman"),
    "beds": ("bed",),
    "surfaces": ("table", "coffee_table", "desk", "counter"),
    "storage": ("cabinet", "wall_cabinet", "wardrobe", "dresser", "nightstand", "bookshelf", "shelf"),
    "hangings": ("picture", "whiteboard", "mirror"),
    "screens": ("tv", "monitor", "laptop"),
    "appliances": ("fridge", "stove", "microwave", "washer", "printer", "radiator"),
    "plumbing": ("sink", "toilet", "bathtub"),
    "textiles": ("curtain", "pillow", "clothes", "towel", "rug"),
    "containers": ("bin", "box", "bag"),
    "lamps": ("lamp",),
    "plants": ("plant",),
    "small_things": ("books", "keyboard", "clutter"),
    # Outdoors. Trained weights know kinds by index, so new ones go at the end.
    "terrain": ("ground", "road", "pavement", "kerb"),
    "waters": ("water",),
    "vegetation": ("grass", "crop", "shrub", "hedge", "broadleaf", "conifer"),
    "buildings": ("building", "shed"),
    "bridges": ("bridge",),
    "barriers": ("garden_wall", "fence"),
    "vehicles": ("car", "lorry"),
    "masts": ("pole", "pylon", "lamp_post", "sign"),
    "wires": ("wire",),
    "street_furniture": ("bollard", "park_bench", "litter_bin", "cargo"),
    "people": ("person",),
}

KINDS: tuple[str, ...] = tuple(kind for kinds in FAMILIES.values() for kind in kinds)

_FAMILY_PARTS = {
    "structure": ("body", "trim"),
    "openings": ("panel", "frame", "handle", "blind"),
    "seating": ("seat", "back", "legs", "arms"),
    "beds": ("mattress", "headboard", "frame", "cover"),
    "surfaces": ("top", "legs", "drawers", "handle"),
    "storage": ("body", "front", "handle", "shelves"),
    "hangings": ("face", "frame"),
    "screens": ("face", "frame", "stand"),
    "appliances": ("body", "front", "handle", "top"),
    "plumbing": ("basin", "base", "tap", "tank"),
    "textiles": ("cloth", "rail"),
    "containers": ("body", "lid", "handle"),
    "lamps": ("shade", "stand"),
    "plants": ("leaves", "pot"),
    "small_things": ("body",),
    "terrain": ("surface", "marking"),
    "waters": ("surface",),
    "vegetation": ("foliage", "wood"),
    "buildings": ("roof", "facade", "window", "door", "fixture"),
    "bridges": ("deck", "parapet", "piers"),
    "barriers": ("panel", "posts"),
    "vehicles": ("body", "windows", "wheels"),
    "masts": ("post", "head"),
    "wires": ("cable",),
    "street_furniture": ("body", "stand"),
    "people": ("legs", "torso", "head"),
}

# A point's part number indexes the names listed for its kind.
PARTS: dict[str, tuple[str, ...]] = {
    kind: _FAMILY_PARTS[family] for family, kinds in FAMILIES.items() for kind in kinds
}
