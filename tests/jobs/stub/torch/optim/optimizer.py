def register_optimizer_step_pre_hook(_hook):
    pass


def register_optimizer_step_post_hook(_hook):
    pass
