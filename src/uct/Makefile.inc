include src/uct/plugin.inc
