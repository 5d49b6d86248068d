"""Read HTML as a browser would, without building a tree: in linear time and fixed memory.

The tree-building parsers that were tried need gigabytes for a few thousand unclosed tags, or
silently drop deeply nested text.

Whatever cannot be decided here is decided for "visible". Filler that is taken for visible gains a
spammer little, but a lure that is taken for hidden would be all but unread.
"""
