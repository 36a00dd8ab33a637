"""From files as people save them to the records of `data.types`. `data.reading` is the way in."""
