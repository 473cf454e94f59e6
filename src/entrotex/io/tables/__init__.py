"""Tables: those that users keep of their files, and those of our results."""

from entrotex.io.tables.writing import Row, check_table_target, table_writer, write_table

__all__ = ["Row", "check_table_target", "table_writer", "write_table"]
