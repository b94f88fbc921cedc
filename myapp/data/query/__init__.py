"""Reading records: filters, sorting, paging and the indexes behind them."""
