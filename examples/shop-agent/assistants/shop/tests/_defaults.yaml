# The recordings were made with SmolLM2-1.7B-Instruct, a small open model, on llama.cpp. A proxy put
# the tools into that model's own prompt format. Nothing in them was edited.
replay: true
