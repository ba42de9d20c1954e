"""Questions across repositories, answered from their code maps without writing to them."""
